"""The largest inputs that are read. Each is far above real use; docs/dataset.md lists them."""

XML_BYTES = 4 * 2**20
BOXES_A_FRAME = 10_000
TEXT_BYTES = 256 * 2**20  # split lists and stored JSON
SETTINGS_BYTES = 2**20  # curate.toml, class lists and data.yaml
COCO_BYTES = 2**30
IMAGE_PIXELS = 80_000_000
IMAGE_BYTES = 2**29
FOLDER_DEPTH = 32
COORDINATE = 1e9  # beyond this a number is no pixel position
