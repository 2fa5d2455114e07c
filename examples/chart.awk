# Draws the program means that table.awk has worked out, as bars that start at 1x.

function svg_text(x, y, attributes, text) {
    gsub(/&/, "\\&amp;", text)
    gsub(/</, "\\&lt;", text)
    return sprintf("<text x=\"%.1f\" y=\"%.1f\" %s>%s</text>\n", x, y, attributes, text)
}

function svg_box(x, y, width, height, colour) {
    return sprintf("<rect x=\"%.1f\" y=\"%.1f\" width=\"%.1f\" height=\"%.1f\" fill=\"%s\"/>\n",
                   width < 0 ? x + width : x, y, width < 0 ? -width : width, height, colour)
}

function draw_chart(path, title,
                    form, label, colour, key, part, least, most, scale, one, x, y, top, s, p, f,
                    program, value, body, legend, shown) {
    split("hand default hinted tuned", form)
    split("best source rewrite,ptxopt,ptxopt with a hint,ptxopt tuned", label, ",")
    split("#9aa0a6 #0072b2 #009e73 #e69f00", colour)
    least = 1
    most = 1.25
    for (key in speedup) {
        split(key, part, SUBSEP)
        if (part[2] == "" && part[3] ~ /^(hand|default|hinted|tuned)$/) {
            shown[part[3]] = 1
            least = speedup[key] < least ? speedup[key] : least
            most = speedup[key] > most ? speedup[key] : most
        }
    }
    scale = 480 / (most - least)
    one = 190 + (1 - least) * scale

    x = 16
    for (f = 1; f <= 4; f++)
        if (form[f] in shown) {
            legend = legend svg_box(x, 36, 11, 11, colour[f]) svg_text(x + 16, 46, "", label[f])
            x += 40 + 7 * length(label[f])
        }
    y = 64
    for (s = 1; s <= size["sets"]; s++)
        for (p = 1; p <= size[member["sets", s]]; p++) {
            program = member[member["sets", s], p]
            top = y
            for (f = 1; f <= 4; f++)
                if ((program, "", form[f]) in speedup) {
                    value = speedup[program, "", form[f]]
                    body = body svg_box(one, y, (value - 1) * scale, 10, colour[f])
                    body = body svg_text(one + 4 + (value > 1 ? (value - 1) * scale : 0), y + 9,
                                         "font-size=\"10\"", sprintf("%.2f", value))
                    y += 11
                }
            body = body svg_text(180, (top + y) / 2 + 4, "text-anchor=\"end\"",
                                 program " (" member["sets", s] ")")
            y += 9
        }
    printf "<svg xmlns=\"http://www.w3.org/2000/svg\" width=\"720\" height=\"%d\" %s>\n", y + 20,
           "font-family=\"sans-serif\" font-size=\"12\" fill=\"#202124\"" > path
    printf "%s%s", svg_box(0, 0, 720, y + 20, "white"),
           svg_text(16, 22, "font-size=\"15\" font-weight=\"bold\"", title) > path
    printf "%s%s", legend, svg_box(one - 1, 60, 1, y - 62, "#202124") > path
    printf "%s", svg_text(one, y + 12, "text-anchor=\"middle\"", "1x") > path
    print body "</svg>" > path
}
