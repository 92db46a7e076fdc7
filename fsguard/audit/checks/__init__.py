"""From a protected file's text to findings. Nothing here touches a disk or runs anything."""
