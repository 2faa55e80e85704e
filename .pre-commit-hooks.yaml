# Set `args` to the folders or files to check, and any of `tiler check`'s options.
- id: tiler-check
  name: tiler check
  description: Prove that Ascend tilings fit on-chip memory, for every shape served
  language: python
  entry: tiler check
  args: [.]
  pass_filenames: false
  files: \.(ya?ml|ini)$
