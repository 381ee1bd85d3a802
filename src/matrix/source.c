#include "matrix/source.h"
#include "base/file.h"
#include <archive.h>
#include <archive_entry.h>
#include <errno.h>
#include <fcntl.h>
#include <locale.h>
#include <strings.h>
#include <sys/stat.h>
#include <unistd.h>
#include <zlib.h>

enum { BLOCK_BYTES = 1 << 16 };

/* libarchive skips the checksum of gzip, so zlib reads first. It passes other content through. */
struct Gunzip {
  gzFile file;
  char block[BLOCK_BYTES];
};

typedef enum { MEMBER_OTHER, MEMBER_MATRIX, MEMBER_NAMED, MEMBER_ARRAY } MemberKind;

static bool FaultArchive(const Source *source, Fault *fault)
{
  int error;
  const char *cause = gzerror(source->gunzip->file, &error);
  /* zlib puts "<fd:N>: " in front. */
  if (!error) cause = archive_error_string(source->archive);
  else if (strchr(cause, ' ') && *cause == '<') cause = strchr(cause, ' ') + 1;
  return FaultSet(fault, 0, "the file is truncated or damaged (%s)",
                  cause ? cause : "its compressed data end early");
}

bool FaultLongLine(Fault *fault, int64_t line)
{
  return FaultSet(fault, line, "a line is longer than %d bytes", PIECE_BYTES);
}

/* SuiteSparse keeps the matrix in NAME/NAME.mtx, and right-hand sides in NAME/NAME_b.mtx. */
static MemberKind ClassifyMember(const Source *source, const char *path)
{
  const char *slash = strrchr(path, '/'), *name = slash ? slash + 1 : path;
  const char *suffix = strrchr(name, '.');
  if (!slash && suffix && !strcmp(suffix, ".npy")) return MEMBER_ARRAY;
  if (name[0] == '.' || !suffix || strcasecmp(suffix, ".mtx") != 0) return MEMBER_OTHER;
  if (!slash) return MEMBER_MATRIX;
  const char *folder = slash;
  while (folder > path && folder[-1] != '/') folder--;
  const size_t length = (size_t)(slash - folder);
  if (strncmp(name, folder, length) != 0) return MEMBER_MATRIX;
  if (name + length == suffix) return MEMBER_NAMED;
  return name[length] == '_' && !source->anyMatrix ? MEMBER_OTHER : MEMBER_MATRIX;
}

static bool IsArchive(const Source *source)
{
  const int format = archive_format(source->archive);
  return format != ARCHIVE_FORMAT_RAW && format != ARCHIVE_FORMAT_EMPTY;
}

/* Moves to the next member that may be the matrix; MEMBER_OTHER means that there is none.
   libarchive gives a name only if the locale can spell it. */
static bool NextMember(Source *source, MemberKind *kind, Fault *fault)
{
  const locale_t unicode = newlocale(LC_CTYPE_MASK, "C.UTF-8", NULL), former = uselocale(unicode);
  int status = ARCHIVE_OK;

  for (*kind = MEMBER_OTHER; *kind == MEMBER_OTHER;) {
    struct archive_entry *member;
    status = archive_read_next_header(source->archive, &member);
    if (status != ARCHIVE_OK && status != ARCHIVE_WARN) break;
    const char *path = archive_entry_pathname(member);
    if (!IsArchive(source)) *kind = MEMBER_MATRIX;
    else if (path && archive_entry_filetype(member) == AE_IFREG)
      *kind = ClassifyMember(source, path);
    /* An archive is NumPy's if an array comes first. */
    if (*kind == MEMBER_ARRAY && archive_file_count(source->archive) == 1 && !source->anyMatrix)
      source->arrays = true;
    if (source->arrays != (*kind == MEMBER_ARRAY)) *kind = MEMBER_OTHER;
    if (*kind == MEMBER_ARRAY) (void)snprintf(source->member, sizeof source->member, "%s", path);
  }
  (void)uselocale(former);
  if (unicode) freelocale(unicode);
  return status == ARCHIVE_OK || status == ARCHIVE_WARN || status == ARCHIVE_EOF ||
         FaultArchive(source, fault);
}

/* The rest of an archive shows whether it is whole, and whether the member was the only choice. */
static bool CheckOtherMembers(Source *source, Fault *fault)
{
  MemberKind kind;
  do {
    if (!NextMember(source, &kind, fault)) return false;
  } while (kind != MEMBER_OTHER && source->named);
  return kind == MEMBER_OTHER ||
         FaultSet(fault, 0, "the archive holds several .mtx files; unpack it and name one");
}

static bool Fill(Source *source, Fault *fault)
{
  source->end -= source->begin;
  memmove(source->buffer, source->buffer + source->begin, source->end);
  source->begin = 0;
  while (!source->ended && source->end < PIECE_BYTES) {
    const la_ssize_t count =
        archive_read_data(source->archive, source->buffer + source->end, PIECE_BYTES - source->end);
    if (count < 0) return FaultArchive(source, fault);
    source->end += (size_t)count;
    source->ended = count == 0;
    if (source->ended && IsArchive(source) && !source->arrays && !CheckOtherMembers(source, fault))
      return false;
  }
  source->buffer[source->end] = '\n';
  return true;
}

static la_ssize_t ReadBlock(struct archive *archive, void *context, const void **block)
{
  struct Gunzip *gunzip = context;
  const int count = gzread(gunzip->file, gunzip->block, BLOCK_BYTES);
  int error;

  (void)archive, (void)gzerror(gunzip->file, &error);
  *block = gunzip->block;
  return error ? ARCHIVE_FATAL : count;
}

static bool OpenGunzip(Source *source)
{
  source->gunzip = calloc(1, sizeof *source->gunzip);
  const int fd = source->gunzip ? fcntl(source->fd, F_DUPFD_CLOEXEC, 0) : -1;
  if (fd < 0) return false;
  source->gunzip->file = gzdopen(fd, "rb");
  if (!source->gunzip->file) (void)close(fd);
  return source->gunzip->file && !gzbuffer(source->gunzip->file, BLOCK_BYTES / 2);
}

static bool OpenArchive(Source *source, Fault *fault)
{
  static int (*const supports[])(struct archive *) = {
      archive_read_support_filter_gzip, archive_read_support_filter_bzip2,
      archive_read_support_filter_xz,   archive_read_support_filter_zstd,
      archive_read_support_format_tar,  archive_read_support_format_zip_streamable,
      archive_read_support_format_raw,  archive_read_support_format_empty};

  for (size_t i = 0; i < sizeof supports / sizeof *supports; i++)
    if (supports[i](source->archive) < ARCHIVE_WARN) return FaultArchive(source, fault);
  /* The checksum of a compressed tar file lies beyond the mark at which the reader would stop. */
  return (archive_read_set_format_option(source->archive, "tar", "read_concatenated_archives",
                                         "1") == ARCHIVE_OK &&
          archive_read_open(source->archive, source->gunzip, NULL, ReadBlock, NULL) ==
              ARCHIVE_OK) ||
         FaultArchive(source, fault);
}

static bool Open(const char *path, bool anyMatrix, Source *source, Fault *fault)
{
  struct stat status;
  MemberKind kind;

  *source = (Source){.fd = open(path, O_RDONLY | O_CLOEXEC), .anyMatrix = anyMatrix};
  if (source->fd < 0 || fstat(source->fd, &status))
    return FaultSet(fault, 0, "cannot open the file: %s", strerror(errno));
  if (S_ISDIR(status.st_mode)) return FaultSet(fault, 0, "this is a directory, not a file");
  source->archive = archive_read_new();
  source->buffer = calloc(PIECE_BYTES + TEXT_PADDING, 1);
  if (!source->archive || !source->buffer || !OpenGunzip(source))
    return FaultSet(fault, 0,
                    "out of memory for reading it; raise the limit of the job or of ulimit -v");
  if (!OpenArchive(source, fault) || !NextMember(source, &kind, fault)) return false;
  if (kind == MEMBER_OTHER && IsArchive(source) && S_ISREG(status.st_mode) && !anyMatrix) {
    SourceClose(source);
    return Open(path, true, source, fault);
  }
  if (kind == MEMBER_OTHER && IsArchive(source))
    return FaultSet(fault, 0, "the archive holds no matrix in a .mtx file");
  source->ended = kind == MEMBER_OTHER;
  source->named = kind == MEMBER_NAMED;
  source->plain = S_ISREG(status.st_mode) && !IsArchive(source) && gzdirect(source->gunzip->file) &&
                  archive_filter_code(source->archive, 0) == ARCHIVE_FILTER_NONE;
  source->size = status.st_size;
  return Fill(source, fault);
}

bool SourceOpen(const char *path, Source *source, Fault *fault)
{
  return Open(path, false, source, fault);
}

bool SourceNextArray(Source *source, Fault *fault)
{
  MemberKind kind;

  *source->member = '\0';
  source->begin = source->end = 0;
  if (!NextMember(source, &kind, fault)) return false;
  source->ended = kind == MEMBER_OTHER;
  return Fill(source, fault);
}

void SourceClose(Source *source)
{
  /* Nothing was written, so closing loses nothing. */
  if (source->archive) (void)archive_read_free(source->archive);
  if (source->gunzip) (void)gzclose(source->gunzip->file);
  free(source->gunzip);
  if (source->fd >= 0) (void)close(source->fd);
  if (source->spool) (void)fclose(source->spool);
  free(source->buffer);
  *source = (Source){.fd = -1};
}

static void Take(Source *source, size_t until, const char **text, size_t *length)
{
  *text = source->buffer + source->begin;
  *length = until - source->begin;
  source->offset += (int64_t)*length;
  source->begin = until;
}

static size_t SecondLineStart(const Source *source)
{
  size_t i = source->begin + 1;
  while (i < source->end && !StartsLine(source->buffer + i)) i++;
  return PetscMin(i, source->end);
}

bool SourceNextLine(Source *source, const char **text, size_t *length, Fault *fault)
{
  size_t next = SecondLineStart(source);
  if (next == source->end && !source->ended) {
    if (!Fill(source, fault)) return false;
    next = SecondLineStart(source);
    if (next == source->end && !source->ended) return FaultLongLine(fault, 0);
  }
  Take(source, next, text, length);
  return true;
}

bool SourceNextPiece(Source *source, const char **text, size_t *length, Fault *fault)
{
  if (!Fill(source, fault)) return false;
  size_t cut = source->end;
  if (!source->ended) {
    do cut--;
    while (cut > 0 && !StartsLine(source->buffer + cut));
    if (!cut) return FaultLongLine(fault, 0);
  }
  Take(source, cut, text, length);
  return true;
}

void SourceUnread(Source *source, const char *text)
{
  const size_t begin = (size_t)(text - source->buffer);

  source->offset -= (int64_t)(source->begin - begin);
  source->begin = begin;
}

static bool FaultSpool(Fault *fault)
{
  return FaultSet(fault, 0,
                  "cannot unpack to a temporary file in %s: %s; set TMPDIR to another folder",
                  BJDTemporaryFolder(), strerror(errno));
}

bool SourceSpoolMember(Source *source, Fault *fault)
{
  if (!source->spool) source->spool = BJDTemporaryFile();
  if (!source->spool) return FaultSpool(fault);
  while (source->end) {
    if (fwrite(source->buffer, 1, source->end, source->spool) != source->end)
      return FaultSpool(fault);
    source->size += (int64_t)source->end;
    source->begin = source->end;
    if (!Fill(source, fault)) return false;
  }
  return true;
}

bool SourceEndSpool(Source *source, Fault *fault)
{
  return !source->spool ||
         (!fflush(source->spool) && dup2(fileno(source->spool), source->fd) >= 0) ||
         FaultSpool(fault);
}

bool SourceSpool(Source *source, Fault *fault)
{
  if (source->plain) return true;
  source->size = 0;
  return SourceSpoolMember(source, fault) && SourceEndSpool(source, fault);
}

bool ReadFileRange(int fd, int64_t offset, size_t length, void *bytes, Fault *fault)
{
  for (size_t done = 0; done < length;) {
    const ssize_t count = pread(fd, (char *)bytes + done, length - done, offset + (off_t)done);
    if (count > 0) done += (size_t)count;
    else if (count == 0) return FaultSet(fault, 0, "the file is truncated");
    else if (errno != EINTR) return FaultSet(fault, 0, "cannot read: %s", strerror(errno));
  }
  return true;
}
