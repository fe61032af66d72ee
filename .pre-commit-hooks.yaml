- id: geomcli-verify
  name: geomcli verify
  description: Checks that the book's printed output still comes from its code.
  entry: geomcli verify --all
  language: python
  # Any file may be a helper or data of some chapter.
  pass_filenames: false
  always_run: true
- id: geomcli-lock
  name: geomcli lock
  description: Binds the numbers in the prose to the stored outputs. It runs none of the book's code.
  entry: geomcli lock
  language: python
  pass_filenames: false
  always_run: true
