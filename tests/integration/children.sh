#!/bin/sh
# Whatever signal ends ptxopt, its children end too, and theirs.
# shellcheck source=tests/runtime/common.sh
. "$(dirname "$0")/../runtime/common.sh"
requires nvcc

# A wrapper that never ends. It has a child, an orphan, and a child in a process group of its own.
cat >stuck <<END
#!/bin/sh
trap '' TERM INT HUP
sleep 600 &
echo \$\$ \$! >"$PWD/pending"
[ -n "\${NO_ORPHAN-}" ] || (sleep 600 & echo \$! >>"$PWD/pending")
timeout 600 sh -c 'echo \$PPID \$\$ >>"$PWD/pending"; mv "$PWD/pending" "$PWD/started"; exec sleep 600'
END
chmod +x stuck
cp stuck stuck-nvcc

eventually() {
    for _ in $(seq 600); do
        ! "$@" || return 0
        sleep 0.1
    done
    return 1
}

has_ended() {
    ! grep -qs '^State:[[:space:]]*[^Z[:space:]]' "/proc/$1/status"
}

# Sends the signal $1 to the command alone, once ./stuck is running.
takes_children_along() {
    signal=$1
    shift
    echo "+ $signal: $*"
    rm -f started
    env --default-signal "$@" &
    eventually test -e started || fail "the child did not start"
    kill -s "$signal" $!
    wait $! || true
    children=$(cat started)
    for child in $children; do
        # shellcheck disable=SC2086 # several ids
        eventually has_ended "$child" || { kill -s KILL $children; fail "a child is left"; }
    done
}

for name in TERM INT HUP KILL; do
    takes_children_along "$name" ptxopt --force --ptxas ./stuck count.ptx
    takes_children_along "$name" ptxopt ./stuck-nvcc -c count.cu
    takes_children_along "$name" PTXOPT_OPTIONS=--ptxas=./stuck ptxopt-ptxas --version
    takes_children_along "$name" PTXOPT_REAL_CICC=./stuck PTXOPT_PTXAS_STEPS= \
        "$build/lib/ptxopt/cicc" -arch compute_90 -o out.ptx
done
takes_children_along KILL ptxopt --ptxas ./stuck nvcc -arch=sm_90 -ptx count.cu -o out.ptx
[ ! -e out.ptx ] || fail "an output was left"

uses_mock_driver
takes_children_along KILL NO_ORPHAN=1 ptxopt capture -o kept -- ./stuck

# While ptxas runs, the replay worker is among its parent's children.
cat >lists-siblings <<END
#!/bin/sh
grep -ls "^PPid:[[:space:]]*\$PPID\\\$" /proc/[0-9]*/status | cut -d/ -f3 >"$PWD/siblings.\$\$"
mv "$PWD/siblings.\$\$" "$PWD/started"
exec sleep 600
END
chmod +x lists-siblings
takes_children_along TERM ptxopt profile count.ptx --launch count.json --ptxas ./lists-siblings
