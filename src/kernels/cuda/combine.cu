/* out <- in C on the FP64 tensor cores, for floats too: memory bounds it either way.

   The host cuts the panels into pieces, each one pack of a row. Four pieces, one for each t of
   MultiplyTile(), make a group. C is permuted to match, so that lanes load and store whole packs
   and exchange nothing. A warp reads all of its rows before it writes, and so works in place. */
#include "kernels/cuda/device.cuh"
#include "kernels/cuda/operations.cuh"

namespace bjd
{
namespace
{

constexpr int BLOCK_THREADS = 128;
constexpr int MAX_TILES = 8; /* of 8 output columns: the sums that a warp's registers hold */
constexpr int MANY_GROUPS =
    12; /* from which on reading C costs enough to share it among more rows */
constexpr size_t SLAB_BYTES = 64 << 20;

struct alignas(VECTOR_BYTES) Piece {
  char *data;
  uint32_t rowBytes;
  uint16_t mask; /* of the entries that belong to the panel */
  bool whole;    /* all do, and the pack is aligned */

  template <class T> __device__ T *Row(size_t row) const
  {
    return reinterpret_cast<T *>(data + row * rowBytes);
  }
};

/* The pieces of a list of panels, in whole groups. */
struct Cut {
  std::vector<Piece> pieces;
  std::vector<int> firstColumns; /* the column that each piece's entry 0 has, or would have */

  Cut(int count, const BJDPanel *panels, int packEntries)
  {
    for (int p = 0, column = 0; p < count; column += panels[p++].width) {
      const BJDPanel &x = panels[p];
      const int bytes = EntryBytes(x);
      const bool aligned = x.stride % packEntries == 0;
      const int lead = aligned ? uintptr_t(x.data) / bytes % packEntries : 0;
      for (int j = -lead; j < x.width; j += packEntries) {
        uint16_t mask = 0;
        for (int v = 0; v < packEntries; v++) mask |= (j + v >= 0 && j + v < x.width) << v;
        pieces.push_back({static_cast<char *>(x.data) + j * bytes, uint32_t(x.stride * bytes), mask,
                          aligned && mask + 1 == 1 << packEntries});
        firstColumns.push_back(column + j);
      }
    }
    pieces.resize(4 * DivideUp(pieces.size(), 4));
  }
  int Groups() const
  {
    return pieces.size() / 4;
  }
  /* -1 for an entry that is no column */
  int Column(int piece, int entry) const
  {
    return pieces[piece].mask >> entry & 1 ? firstColumns[piece] + entry : -1;
  }
};

/* What a launch reads of C and of the panels, in device memory. */
struct Plan {
  const Piece *in, *out;
  const double *factors; /* [input group][entry of its packs][output tile][lane] */
  int inGroups, tiles;
};

template <class T, int V> __device__ Pack<T, V> LoadOutput(const Piece &piece, uint32_t row)
{
  const T *from = piece.Row<T>(row);
  if (piece.whole) return Load<V>(from);
  Pack<T, V> pack = {};
#pragma unroll
  for (int v = 0; v < V; v++)
    if (piece.mask >> v & 1) pack.at[v] = from[v];
  return pack;
}

template <class T, int V>
__device__ void StoreOutput(const Piece &piece, uint32_t row, Pack<T, V> pack)
{
  T *to = piece.Row<T>(row);
  if (piece.whole) return Store(to, pack);
#pragma unroll
  for (int v = 0; v < V; v++)
    if (piece.mask >> v & 1) to[v] = pack.at[v];
}

/* Output row i comes from input row firstInRow + i. Input packs have IN entries. A warp takes R
   tiles of 16 rows, and loads B groups of them before it multiplies. */
template <class T, int IN, int TILES, int R>
__global__ void __launch_bounds__(BLOCK_THREADS, R *TILES <= 2 ? 8 : 4)
    CombineKernel(uint32_t rows, uint32_t firstInRow, Plan plan, bool accumulate)
{
  constexpr int V = FULL_PACK<T>, GROUP_TILES = V / 2, OUT_GROUPS = TILES / GROUP_TILES;
  constexpr int B = sizeof(T) / 4;
  constexpr bool loadEarly = TILES <= 2; /* the old output, if registers allow */
  const int lane = threadIdx.x % WARP, t = lane % 4;
  const uint32_t firstRow = ThreadNumber() / WARP * 16 * R + lane / 4; /* then every eighth */
  Pack<T, V> old[OUT_GROUPS][2 * R] = {};
  double sums[R][TILES][2][2] = {};

  const auto loadOld = [&](int group) {
    const Piece piece = plan.out[4 * group + t];
#pragma unroll
    for (int r = 0; r < 2 * R; r++)
      if (firstRow + 8 * r < rows) old[group][r] = LoadOutput<T, V>(piece, firstRow + 8 * r);
  };
  if (accumulate && loadEarly) {
#pragma unroll
    for (int group = 0; group < OUT_GROUPS; group++) loadOld(group);
  }

#pragma unroll 1
  for (int first = 0; first < plan.inGroups; first += B) {
    Pack<T, IN> loaded[B][2 * R] = {};
    unsigned masks[B];
#pragma unroll
    for (int b = 0; b < B; b++) {
      const Piece piece = plan.in[4 * min(first + b, plan.inGroups - 1) + t];
      masks[b] = first + b < plan.inGroups ? piece.mask : 0;
#pragma unroll
      for (int r = 0; r < 2 * R; r++)
        if (masks[b] && firstRow + 8 * r < rows)
          loaded[b][r] = Load<IN>(piece.Row<T>(firstInRow + firstRow + 8 * r));
    }
#pragma unroll
    for (int b = 0; b < B; b++) {
      if (first + b >= plan.inGroups) break;
      const double *factors = plan.factors + size_t(first + b) * IN * TILES * WARP + lane;
#pragma unroll
      for (int v = 0; v < IN; v++) {
        /* Entries outside the panel may be NaN, so a zero factor would not remove them. */
        double a[R][2];
#pragma unroll
        for (int r = 0; r < 2 * R; r++)
          a[r / 2][r % 2] = masks[b] >> v & 1 ? loaded[b][r].at[v] : 0;
#pragma unroll
        for (int tile = 0; tile < TILES; tile++) {
          const double factor = __ldg(factors + (v * TILES + tile) * WARP);
#pragma unroll
          for (int r = 0; r < R; r++) MultiplyTile(sums[r][tile], a[r], factor);
        }
      }
    }
  }

#pragma unroll
  for (int group = 0; group < OUT_GROUPS; group++) {
    if (accumulate && !loadEarly) loadOld(group);
    const Piece piece = plan.out[4 * group + t];
#pragma unroll
    for (int r = 0; r < 2 * R; r++) {
      Pack<T, V> pack = old[group][r];
#pragma unroll
      for (int v = 0; v < V; v++)
        pack.at[v] += T(sums[r / 2][group * GROUP_TILES + v / 2][r % 2][v % 2]);
      if (firstRow + 8 * r < rows) StoreOutput(piece, firstRow + 8 * r, pack);
    }
  }
}

template <class T> class Combination
{
public:
  Combination(Backend &backend, int inCount, const BJDPanel *in, const double *coefficients)
      : backend(backend), coefficients(coefficients), height(Columns(inCount, in)),
        inEntries(std::all_of(in, in + inCount, [](auto &x) { return x.stride % V == 0; }) ? V : 1),
        inCut(inCount, in, inEntries)
  {
  }

  void Apply(int32_t rows, bool accumulate, int outCount, const BJDPanel *out)
  {
    const Cut outCut(outCount, out, V);
    if (outCut.Groups() * GROUP_TILES > MAX_TILES)
      return ApplyInSlabs(rows, accumulate, outCount, out);
    AddPlan(outCut, 0);
    Run(Upload()[0], rows, 0, accumulate);
  }

private:
  static constexpr int V = FULL_PACK<T>, GROUP_TILES = V / 2;

  Backend &backend;
  const double *coefficients;
  size_t height;
  int inEntries;
  Cut inCut;
  std::vector<Piece> outPieces; /* of all plans */
  std::vector<double> factors;
  std::vector<int> planTiles;

  /* For the outputs that begin at this column of C. */
  void AddPlan(Cut outCut, size_t firstColumn)
  {
    const int groups = 1 << Log2Up(outCut.Groups()), tiles = groups * GROUP_TILES;
    outCut.pieces.resize(4 * groups);
    outPieces.insert(outPieces.end(), outCut.pieces.begin(), outCut.pieces.end());
    planTiles.push_back(tiles);
    for (int group = 0; group < inCut.Groups(); group++)
      for (int v = 0; v < inEntries; v++)
        for (int tile = 0; tile < tiles; tile++)
          for (int lane = 0; lane < WARP; lane++) {
            const int g = lane / 4, i = inCut.Column(4 * group + lane % 4, v);
            const int j =
                outCut.Column(tile / GROUP_TILES * 4 + g / 2, tile % GROUP_TILES * 2 + g % 2);
            factors.push_back(i < 0 || j < 0 ? 0 : coefficients[(firstColumn + j) * height + i]);
          }
  }

  /* One copy carries all plans. CUDA has read pageable memory when the call returns. */
  std::vector<Plan> Upload()
  {
    std::vector<char> bytes;
    const auto append = [&](const auto &items) {
      const char *first = reinterpret_cast<const char *>(items.data());
      bytes.insert(bytes.end(), first, first + items.size() * sizeof items[0]);
    };
    append(inCut.pieces);
    append(outPieces);
    append(factors);
    char *uploaded = backend.uploads.Reserve<char>(bytes.size());
    Check(cudaMemcpyAsync(uploaded, bytes.data(), bytes.size(), cudaMemcpyHostToDevice,
                          backend.stream),
          "copying");

    std::vector<Plan> plans;
    const Piece *in = reinterpret_cast<Piece *>(uploaded), *out = in + inCut.pieces.size();
    const double *nextFactors = reinterpret_cast<const double *>(out + outPieces.size());
    for (const int tiles : planTiles) {
      plans.push_back({in, out, nextFactors, inCut.Groups(), tiles});
      out += tiles / GROUP_TILES * 4;
      nextFactors += size_t(inCut.Groups()) * inEntries * tiles * WARP;
    }
    return plans;
  }

  template <int TILES = GROUP_TILES>
  void Run(const Plan &plan, int32_t rows, int32_t firstInRow, bool accumulate)
  {
    if constexpr (TILES < MAX_TILES)
      if (plan.tiles > TILES) return Run<2 * TILES>(plan, rows, firstInRow, accumulate);
    const auto grid = [&](int rowTiles) {
      return Grid{DivideUp(rows, BLOCK_THREADS / WARP * 16 * rowTiles), BLOCK_THREADS};
    };
    constexpr int R = TILES < MAX_TILES ? 2 : 1;
    if (inEntries == 1)
      Launch<CombineKernel<T, 1, TILES, 1>>(backend, grid(1), rows, firstInRow, plan, accumulate);
    else if (plan.inGroups < MANY_GROUPS)
      Launch<CombineKernel<T, V, TILES, 1>>(backend, grid(1), rows, firstInRow, plan, accumulate);
    else
      Launch<CombineKernel<T, V, TILES, R>>(backend, grid(R), rows, firstInRow, plan, accumulate);
  }

  /* More outputs than one launch holds go through scratch memory, a slab of rows at a time. */
  void ApplyInSlabs(int32_t rows, bool accumulate, int outCount, const BJDPanel *out)
  {
    constexpr int PLAN_PANELS = 8 * MAX_TILES / BJD_PANEL_WIDTH;
    const size_t rowEntries = size_t(outCount) * BJD_PANEL_WIDTH;
    const size_t slabRows = std::clamp<size_t>(SLAB_BYTES / sizeof(T) / rowEntries, 1, rows);
    T *scratch = backend.scratch.Reserve<T>(slabRows * rowEntries);
    const std::vector<double> ones(BJD_PANEL_WIDTH, 1);
    std::vector<BJDPanel> slab;

    for (int p = 0; p < outCount; p++)
      slab.push_back(
          {scratch + p * slabRows * BJD_PANEL_WIDTH, BJD_PANEL_WIDTH, out[p].width, out[p].single});
    for (int p = 0; p < outCount; p += PLAN_PANELS)
      AddPlan(Cut(std::min(outCount - p, PLAN_PANELS), &slab[p], V), Columns(p, out));
    const std::vector<Plan> plans = Upload();

    for (size_t first = 0; first < size_t(rows); first += slabRows) {
      const int32_t count = std::min(slabRows, rows - first);
      for (const Plan &plan : plans) Run(plan, count, first, false);
      for (int p = 0; p < outCount; p++) {
        BJDPanel y = out[p];
        y.data = static_cast<T *>(y.data) + first * y.stride;
        const BJDTerm terms[] = {{slab[p], ones.data(), nullptr}, {y, ones.data(), nullptr}};
        Mix(backend, count, accumulate ? 2 : 1, terms, nullptr, y, nullptr);
      }
    }
  }
};

} // namespace

void Combine(Backend &backend, int32_t rows, int inCount, const BJDPanel *in,
             const double *coefficients, bool accumulate, int outCount, const BJDPanel *out)
{
  if (!rows || !outCount) return;
  if (out->single)
    Combination<float>(backend, inCount, in, coefficients).Apply(rows, accumulate, outCount, out);
  else
    Combination<double>(backend, inCount, in, coefficients).Apply(rows, accumulate, outCount, out);
}

} // namespace bjd
