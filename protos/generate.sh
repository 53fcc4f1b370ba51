#!/bin/sh
# Generates the Python stubs, beside the .proto or under the given folder.
# Run it with the development environment's bin folder on PATH.
set -eu
here=$(dirname "$0")
out=${1:-$here}
python -m grpc_tools.protoc --proto_path="$here" \
    --python_out="$out" --grpc_python_out="$out" \
    --mypy_out="quiet:$out" --mypy_grpc_out="quiet:$out" \
    "$here/covec/v1/embedding.proto"
echo '# mypy: no-warn-unused-ignores' >>"$out/covec/v1/embedding_pb2_grpc.pyi"
