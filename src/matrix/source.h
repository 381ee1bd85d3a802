/* The bytes of a file on one process: decompressed, and taken out of an archive. No MPI. */
#ifndef BJD_MATRIX_SOURCE_H
#define BJD_MATRIX_SOURCE_H

#include "matrix/fault.h"

/* Text is handled in pieces of whole lines, so this is also the limit on a line's length. */
enum { PIECE_BYTES = 1 << 21 };
/* The parser reads whole words, so this many bytes must exist beyond the end of any text. */
enum { TEXT_PADDING = 16 };

typedef struct {
  struct archive *archive;
  struct Gunzip *gunzip; /* feeds the archive */
  int fd;
  bool plain;      /* a regular file that holds the bytes as they are */
  int64_t size;    /* known if the file is plain or spooled */
  bool ended;      /* the buffer holds all that is left */
  bool arrays;     /* it is an archive of NumPy's, whose members are read one by one */
  char member[32]; /* the name of the present one; empty after the last */
  FILE *spool;
  bool anyMatrix; /* members that look like right-hand sides count, too */
  bool named;     /* an archive's member, chosen because it has its folder's name */
  /* Unread bytes are buffer[begin..end); a line feed follows them. */
  char *buffer;
  size_t begin, end;
  int64_t offset; /* of buffer[begin] in the content */
} Source;

/* Fills the buffer for the first time. SourceClose() must follow, whatever the result. */
bool SourceOpen(const char *path, Source *source, Fault *fault);
void SourceClose(Source *source);

/* The next line, or as many whole lines as fit a piece, with their line ends. The text lasts until
   the next call; its length is 0 at the end of the content. */
bool SourceNextLine(Source *source, const char **text, size_t *length, Fault *fault);
bool SourceNextPiece(Source *source, const char **text, size_t *length, Fault *fault);
/* Goes back to a place in the text of the last call. */
void SourceUnread(Source *source, const char *text);

/* Makes fd and size stand for the content, through a temporary file unless it is plain. */
bool SourceSpool(Source *source, Fault *fault);

/* The same in steps: appends the present member and adds to the size; and makes fd stand for all.
 */
bool SourceSpoolMember(Source *source, Fault *fault);
bool SourceEndSpool(Source *source, Fault *fault);
/* Fills the buffer from the next of NumPy's arrays. */
bool SourceNextArray(Source *source, Fault *fault);

bool ReadFileRange(int fd, int64_t offset, size_t length, void *bytes, Fault *fault);

/* Lines end in LF, CR LF or CR. Reads text[-1] and text[0]. */
static inline bool StartsLine(const char *text)
{
  return text[-1] == '\n' || (text[-1] == '\r' && text[0] != '\n');
}

bool FaultLongLine(Fault *fault, int64_t line);

#endif
