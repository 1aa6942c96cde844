#!/usr/bin/env bash
# bench_test.sh PADLESS_BENCH: the benchmark's command line, on small layers.
set -euxo pipefail
bench=$1
scratch=$(mktemp -d)
trap 'rm -rf "$scratch"' EXIT
cd "$scratch"

prints() { "$bench" "${@:2}" >out 2>&1 && grep -qE -- "$1" out; }
refuses() { ! "$bench" "${@:2}" >out 2>&1 && grep -qE -- "$1" out; }

prints '--layers FILE' --help
prints 'outputs 1..5: taps 0..2 read 0..2' --explain --size 7 --in-channels 4
prints 'maxpool 13x13' --network yolo_spp --rounds 1 --threads 2 --type int8
prints 'dwconv 3x3' --size 9 --groups 64 --rounds 1 --type int8 --rounding tflite_double
prints 'decoder +[0-9.]+' --network decoder --rounds 1 --in-order
prints 'float32, relu, ' --size 9 --rounds 1
for activation in silu gelu hardswish; do
  prints "float32, $activation, " --size 9 --rounds 1 --activation $activation
  refuses "$activation needs --type float" --activation $activation --type int8
done
refuses 'tanh not in' --activation tanh

cat >layers.csv <<'TABLE'
op;height;width;in_channels;out_channels;kernel_h;kernel_w;padding;note
conv;9;9;8;8;3;3;same;a, b
max_pool;9;9;8;8;2;2;valid;
TABLE
prints 'all layers +2 ' --layers layers.csv --compare eigen --rounds 1 --csv times.csv
grep -qx 'op,.*,padding,note,algorithm,padless_us,peer_us' times.csv
grep -qE '^conv,9,9,8,8,3,3,same,"a, b",[a-z0-9]+,[0-9.]+,[0-9.]+$' times.csv

cat >names.csv <<'TABLE'
network,height,width,in_channels,out_channels,kernel_h,kernel_w,@note
a,5,5,4,4,3,3,
b,6,6,4,4,3,3,
"b, large",7,7,4,4,3,3,
=1+1,8,8,4,4,3,3,-2
TABLE
selects() { [[ $("$bench" --explain "${@:2}" | sed -n 's/: conv 3x3 .*//p' | paste -sd '|') == "$1" ]]; }
selects 'a|b' --layers names.csv --network a,b
selects 'b, large' --layers names.csv --network 'b, large'
selects 'a|b, large|=1+1' --layers names.csv --network 'b, large' --network a,=1+1
refuses 'no network named c; .*"b", "b, large"' --layers names.csv --network a,c
prints '=1\+1' --layers names.csv --rounds 1 --csv times.csv
grep -q ",'@note," times.csv
grep -q "^'=1+1,8,8,4,4,3,3,-2," times.csv
selects 'a|b|b, large|=1+1' --layers times.csv
refuses '"=x" must be one of' --op =x

prints 'block_56 +[0-9.]+ ' --graph --network block_56 --rounds 1 --threads 2
prints 'stem_and_pool +[0-9.]+ ' --graph --network stem_and_pool --rounds 1 --type int8
prints 'a chain of the next 3' --graph --network block_320_stride_2 --explain
refuses 'line 3 .* must be \[1, 9, 9, 8\], the output' --graph --layers <(sed 's/^max_pool;9/max_pool;7/' layers.csv)
refuses 'excludes' --graph --compare eigen

prints 'with bf16 allowed' --size 9 --precision bf16 --compare eigen --rounds 1
refuses 'bf16 needs --type float' --precision bf16 --type int8
refuses 'no network named resnet51' --network resnet51
refuses 'missing.csv' --layers missing.csv
refuses 'stride_h' --stride 0
refuses 'by more than the stride' --size 2 --kernel 7 --padding valid
refuses 'unknown argument --thread' --thread 2
