# Each key of a report, with its type. Null stands in for any type, so it is left out.
paths(. != null) as $path
| select($path[-1] | type == "string")
| ($path | map(if type == "number" then "[]" else "." + . end) | join(""))
    + " " + (getpath($path) | type)
