# shellcheck shell=bash
# Finds Fashion-MNIST for the demo and the examples, which source this after setup.sh.
# FASHION_MNIST_URL names another place to download it from.

PACKAGED=/usr/share/datasets/fashion-mnist
DOWNLOADS=build/fashion-mnist
UPSTREAM=https://github.com/zalandoresearch/fashion-mnist/raw/master/data/fashion

# Of the unpacked files, since distributions compress them afresh.
checksum_of() {
    case $1 in
    train-images*) echo c59f468a2f672dc815687fe0f83887768d799fd8a3f3276145d20f83aa44d888 ;;
    train-labels*) echo bad3541b69d912435c50bb6ba87bec294ff4f6a2e1246121d8633921760443d9 ;;
    t10k-images*) echo 5b4141f0afbad91edebe8549f8fcffe087ea10ca49f1dbef5c9a5cd8815ce37b ;;
    t10k-labels*) echo 0402a96d92fd2663957122ceb108a494c5af83dab82d92729df917d7dec38c34 ;;
    esac
}

download() {
    local url=${FASHION_MNIST_URL:-$UPSTREAM}/$1 file=$DOWNLOADS/$1
    [ -f "$file" ] && return
    echo "Downloading $url"
    curl --fail --location --progress-bar --output "$file.partial" "$url"
    if [ "$(gzip -dc <"$file.partial" | sha256sum | cut -d' ' -f1)" != "$(checksum_of "$1")" ]; then
        rm "$file.partial"
        echo "$url does not have the expected checksum." >&2
        exit 1
    fi
    mv "$file.partial" "$file"
}

is_packaged() {
    [ -z "${FASHION_MNIST_URL:-}" ] && [ -f $PACKAGED/train-images-idx3-ubyte.gz ]
}

# Sets FASHION_MNIST to the folder that holds its four files.
# shellcheck disable=SC2034 # setup.sh reads "missing"
get_fashion_mnist() {
    if ! is_packaged && [ -z "${FASHION_MNIST_URL:-}" ] && command -v apt-get >/dev/null; then
        missing=(dataset-fashion-mnist)
        install_missing || missing=() # not every distribution with apt has it
    fi
    FASHION_MNIST=$PACKAGED
    is_packaged && return
    want curl curl curl command -v curl
    install_missing
    FASHION_MNIST=$DOWNLOADS
    mkdir -p "$FASHION_MNIST"
    local file
    for file in {train,t10k}-{images-idx3,labels-idx1}-ubyte.gz; do
        download "$file"
    done
}
