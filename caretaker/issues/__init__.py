"""What a reporter wrote, without the boilerplate around it."""
