/*
 * follow.h
 *		A shortcut from the rows of one block to those of another with the same keys.
 *
 * Keys mostly name a thing and then a time.  If the things are stored in a few
 * runs, such keys are found without being put together.
 */
#ifndef HB_FOLLOW_H
#define HB_FOLLOW_H

#include "store/block.h"

typedef struct HbFollower
{
	const HbVector *things; /* the parts of the keys that are sought */
	const HbVector *times;
	const HbVectorReader *reader; /* of the times that are searched */
	HbType type;				  /* of things */
	int run;					  /* none before it has a key that is yet to come */
	HbRuns runs;
} HbFollower;

/* For keys in from's window.  False if the blocks do not lend themselves to it. */
extern bool hb_follow_start(HbFollower *follower, HbBlock *from, HbBlock *to);

/*
 * Which of rows low to high - 1 has the key of that row of from, else high.  Keys
 * must ascend, and each must be among those rows or after them.
 */
extern int hb_follow(HbFollower *follower, int row, int low, int high);

#endif /* HB_FOLLOW_H */
