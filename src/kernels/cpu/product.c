/* Shares out the sparse product, and adds the long rows to it. */
#include "matrix.h"

/* The rows of y and z cost as much as this many entries. */
enum { ROW_COST = 6 };

static int64_t WorkBefore(const BJDLayout *a, int64_t chunk)
{
  return chunk ? a->offsets[chunk] + chunk * a->chunk * ROW_COST : 0;
}

static ptrdiff_t FirstChunk(const BJDLayout *a, int index, int count)
{
  const int64_t work = WorkBefore(a, a->chunks) * index / count;
  ptrdiff_t low = 0, high = a->chunks;

  if (index == 0 || index == count) return index ? high : low;
  while (low < high) {
    const ptrdiff_t middle = (low + high) / 2;
    if (WorkBefore(a, middle) < work) low = middle + 1;
    else high = middle;
  }
  return low;
}

BJDRange BJDCpuShareChunks(const BJDLayout *a, BJDPart part)
{
  return (BJDRange){FirstChunk(a, part.index, part.count),
                    FirstChunk(a, part.index + 1, part.count)};
}

typedef struct {
  const BJDLoops *loops;
  const BJDCpuForm *form;
  BJDProduct body, pieces;
} Product;

static void ProductPart(void *context, BJDPart part)
{
  const Product *p = context;
  const BJDCpuForm *form = p->form;
  for (int k = part.index; k < form->segmentCount; k += part.count)
    p->loops->diagonalProduct(&form->segments[k], &p->body);
  p->loops->product(&form->body, &p->body, BJDCpuShareChunks(&form->body, part));
  if (form->pieces.chunks)
    p->loops->product(&form->pieces, &p->pieces, BJDCpuShareChunks(&form->pieces, part));
}

static void AddPieces(const BJDCpuForm *form, BJDPanel pieces, BJDPanel y)
{
  double sums[BJD_PANEL_WIDTH] = {0};
  for (size_t p = 0; p < (size_t)form->pieces.chunks; p++) {
    const size_t row = form->rowOfPiece[p];
    for (size_t j = 0, at = p * pieces.stride; j < (size_t)y.width; j++, at++)
      sums[j] += y.single ? ((float *)pieces.data)[at] : ((double *)pieces.data)[at];
    if (p + 1 < (size_t)form->pieces.chunks && (size_t)form->rowOfPiece[p + 1] == row) continue;
    for (int j = 0; j < y.width; j++) {
      if (y.single) ((float *)y.data)[row * y.stride + j] += (float)sums[j];
      else ((double *)y.data)[row * y.stride + j] += sums[j];
      sums[j] = 0;
    }
  }
}

int BJDCpuProduct(BJDBackend *backend, const BJDSparse *matrix, const BJDProduct *product)
{
  BJDCpu *cpu = backend;
  const BJDCpuMatrix *a = matrix;
  const BJDPanel x = product->x, y = product->y;
  const BJDCpuForm *form = &a->forms[y.single];
  const size_t rowBytes = y.width * BJDCpuRealSize(y.single);
  double ofProduct[BJD_PANEL_WIDTH], ones[BJD_PANEL_WIDTH];
  Product p = {.loops = cpu->loops[y.single], .form = form, .body = *product};

  if (form->factor == 0) {
    cpu->error = "the matrix is not prepared in this precision";
    return 1;
  }
  for (int j = 0; j < y.width; j++) {
    ofProduct[j] = form->factor * product->ofProduct[j];
    ones[j] = 1;
  }
  if (a->csr.targets) p.body = (BJDProduct){.x = x, .y = y, .ofY = ones};
  p.body.ofProduct = ofProduct;
  if (form->pieces.chunks) {
    const BJDPanel sums = {BJDCpuScratch(cpu, form->pieces.chunks * rowBytes), y.width, y.width,
                           y.single};
    if (!sums.data) return 1;
    p.pieces = (BJDProduct){.x = x, .y = sums, .ofProduct = ofProduct};
  }
  const double entries = (double)a->csr.nonzeros + (double)ROW_COST * a->csr.rows;
  BJDCpuRun(BJDCpuParts(cpu, entries * (16 + rowBytes / 4.0)), ProductPart, &p);
  AddPieces(form, p.pieces.y, y);
  return 0;
}
