/*
 * pattern.h
 *		Searching bytes as HBase does: by Java's regular expressions, or for a
 *		substring in any letter case.
 *
 * A pattern lives as long as the memory context in which it was made.
 */
#ifndef HB_PATTERN_H
#define HB_PATTERN_H

#include "store/value.h"

typedef struct HbPattern HbPattern;

/* With whole, it must match all of the bytes rather than somewhere in them. */
extern HbPattern *hb_pattern_regex(HbSlice regex, bool whole);

extern HbPattern *hb_pattern_substring(HbSlice substring);

extern bool hb_pattern_matches(HbPattern *pattern, HbSlice bytes);

/* What all bytes that match start with; often nothing. */
extern HbSlice hb_pattern_prefix(HbPattern *pattern);

#endif /* HB_PATTERN_H */
