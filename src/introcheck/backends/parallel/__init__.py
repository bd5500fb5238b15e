"""One model over the processes of `torchrun`, by the tensor parallelism of transformers."""
