"""The function draw_NAME of each figure."""
