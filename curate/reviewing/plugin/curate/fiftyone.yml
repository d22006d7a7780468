name: curate
version: 1.0.0
description: Keys, progress and saving for curate review
js_bundle: index.js
operators:
  - bar
