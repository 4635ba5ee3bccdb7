/*
 * script.h
 *		Scripts for HBase's shell: the part of Ruby that is commands and literals.
 *
 * Plain C: usable without a server.
 */
#ifndef HB_SCRIPT_H
#define HB_SCRIPT_H

#include "api/syntax.h"

#define HB_MAX_SCRIPT_MB 256
#define HB_MAX_SCRIPT_DEPTH 32
#define HB_MAX_COMMAND_VALUES 100000

typedef enum HbArgKind
{
	HB_ARG_NIL,
	HB_ARG_BOOLEAN,
	HB_ARG_NUMBER,
	HB_ARG_STRING, /* or a constant such as NAME, which is its own name */
	HB_ARG_ARRAY,
	HB_ARG_HASH
} HbArgKind;

typedef struct HbArg
{
	HbArgKind kind;
	HbSlice text;		   /* of all but arrays and hashes, as Ruby's to_s has it */
	HbSlice key;		   /* of a member of a hash */
	struct HbArg *members; /* of an array or a hash: the first */
	struct HbArg *next;
	bool binary; /* escapes gave it a zero byte, or one beyond ASCII */
} HbArg;

/* NOLINTBEGIN(bugprone-macro-parentheses): it declares the name */
#define foreach_member(member, arg) \
	for (const HbArg *member = (arg)->members; member != NULL; member = member->next)
/* NOLINTEND(bugprone-macro-parentheses) */

typedef struct HbCommand
{
	HbSlice name;
	uint32 offset;
	HbArg *args; /* the first; pairs without braces make a hash */
} HbCommand;

typedef struct HbScript
{
	HbSlice text;
	uint32 pos;
	HbSyntaxError error;

	bool prompted; /* a line so far had a prompt */
	int depth;
	int nvalues; /* of the current command */
	bool binary; /* of the last string: see HbArg */
} HbScript;

extern HbScript hb_script_begin(HbSlice text);

/*
 * False at the end, or if the script's error is set.  The command is palloc'd,
 * and points into the text.
 */
extern bool hb_script_next(HbScript *script, HbCommand *command);

/* token.c, for script.c.  Each returns false once it has set the error. */

/* The byte so far ahead, or -1 past the end. */
static inline int
hb_script_peek(const HbScript *script, uint32 ahead)
{
	return ahead < script->text.len - script->pos ?
			   (uint8) script->text.data[script->pos + ahead] :
			   -1;
}

static inline bool
hb_script_fail(HbScript *script, const char *detail)
{
	return hb_syntax_fail(&script->error, script->pos, detail);
}

/* Pass over blanks, comments and continuations; with lines, also over line ends. */
extern void hb_token_space(HbScript *script, bool lines);

/* Pass over a prompt, if one comes next.  For the start of a line. */
extern void hb_token_prompt(HbScript *script);

/* It is empty if none comes next. */
extern HbSlice hb_token_word(HbScript *script);

/* These take "a" + "b" and 2 * 3 as one. */
extern bool hb_token_string(HbScript *script, HbSlice *string);
extern bool hb_token_number(HbScript *script, HbSlice *number);

#endif /* HB_SCRIPT_H */
