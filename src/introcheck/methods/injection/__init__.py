"""What the injection paradigms share: concept vectors, the sweep, paired trials and control questions."""
