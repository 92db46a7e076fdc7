# fsguard asks git for the changes itself: pre-commit's list of files leaves out deletions, the
# old half of a rename, links and submodules.
- id: fsguard
  name: fsguard protected paths
  description: Fail on changes to protected paths that no person has approved.
  entry: fsguard check --quiet
  language: python
  pass_filenames: false
  always_run: true
  # Or a warning, which passes, would be hidden.
  verbose: true
  stages: [pre-commit, pre-merge-commit, pre-push, manual]
  minimum_pre_commit_version: "3.2.0"
