"""Reports for CI services: JUnit, SARIF and GitHub's annotations."""
