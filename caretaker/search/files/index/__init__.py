"""Turn a checkout's files and history into arrays that can be searched, and keep them between runs."""
