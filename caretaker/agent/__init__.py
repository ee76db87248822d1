"""One model conversation: the loop, its tools, its policy and its skills."""
