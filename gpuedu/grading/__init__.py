"""From a class's download to its marks: intake, isolated runs, and reports. See docs/grading.md."""
