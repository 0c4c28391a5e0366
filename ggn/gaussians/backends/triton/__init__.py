"""The paper's recipe as Triton kernels, for the paper's and the margin objective."""
