"""DIYABC's headers and reference tables, and the conversion of its projects."""
