# Set `args` to the folders or files to check, and any of `tiler check`'s options.
- id: tiler-check
  name: tiler check
  description: Prove that Ascend tilings fit on-chip memory, for every shape served
  language: python
  entry: tiler check
  args: [.]
  pass_filenames: false
  # A source may include a file of any name, and pre-commit matches no file that was deleted.
  always_run: true
  # For those who turn `always_run` off.
  files: (?i)\.(ya?ml|ini|npy|h|hh|hpp|hxx|c|cc|cpp|cxx|asc|cce|inc|inl|tpp)$
