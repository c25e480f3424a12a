"""Size limits for caption files: far above real use, yet low enough to refuse a wrong file quickly."""

FILE_BYTES = 500_000_000
# Unpacked. A workbook is read some twenty times more slowly than text.
WORKBOOK_BYTES = 100_000_000
WORKBOOK_CELLS = 5_000_000
ROWS = 2_000_000
CAPTION_CHARACTERS = 5_000
NAME_CHARACTERS = 1_000
SECONDS = 1_000 * 3_600
# Rows above a table's header.
TITLE_ROWS = 50
