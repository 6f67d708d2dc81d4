"""Everything that needs matplotlib, which is imported only when a figure is asked for."""
