#!/bin/sh
# Has the real wheels write the files in ../../saved again. It takes the Pythons that have
# Paddle 3.3.1, Paddle 2.6.2 and Fluid 1.8.5.
set -eu
cd "$(dirname "$0")"
rm -rf ../../saved/paddle3 ../../saved/paddle2 ../../saved/fluid
"$1" from_paddle.py ../../saved/paddle3 states convolutions recurrent decoder counter
"$2" from_paddle.py ../../saved/paddle2 convolutions flow_break_in_while flow_tensor_array
"$3" from_fluid.py ../../saved/fluid tagger blocks static_rnn dynamic_rnn if_else
