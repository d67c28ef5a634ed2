# shellcheck shell=bash
# What the two CTC examples share. They source it after setup.sh.

# train_and_read NAME [GENERATOR_ARGUMENT...]
train_and_read() {
    local example=examples/$1 work=build/$1 set weights
    if [ ! -d "$work/test_lmdb" ]; then
        rm -rf "$work"
        show python3 examples/make_transcribed.py "$1" "$work" "${@:2}"
        for set in train test; do
            show build/tazza data import "$work" "$work/$set.txt" "$work/${set}_lmdb" \
                --alphabet "$example/alphabet.txt" --gray
        done
    fi
    weights=$work/net_iter_$(sed -n 's/^max_iter: //p' "$example/solver.prototxt").caffemodel
    rm -f "$weights"
    show build/tazza train --solver "$example/solver.prototxt"
    [ -f "$weights" ] || exit 1 # it was stopped early
    show build/tazza run "$example/deploy.prototxt" "$weights" --input "$work"/test/{0,1,2}.png \
        --size own --scale 1/255 --labels "$example/alphabet.txt"
    show head -n 3 "$work/test.txt"
}
