{"format": 1, "remarks": ["50eac10e7966", "ac8d8342bbb2", "c0c1baf2fa65", "c100f95c1913", "fa20977256df"]}
["674c01a82386", "9ee413d8b720", "3a262d6ece5e", true]
["a61d08497d8b", "483eb21b0c0d", "34aed51c8014", true]
