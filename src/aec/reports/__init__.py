"""Pages, tables and figures, made from recorded results alone."""
