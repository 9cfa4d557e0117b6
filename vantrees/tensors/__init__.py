"""Where PyTorch computes, at what precision and with which noise."""
