"""What a translation memory and a glossary give: exact matches, near matches and terms."""
