#pragma once

#include <Eigen/Core>

namespace rankfold {

/// Eigen blocks large products by the cache size, and so would round differently on different
/// nodes.
inline void round_alike_on_every_node() { Eigen::setCpuCacheSizes(32 << 10, 512 << 10, 4 << 20); }

}  // namespace rankfold
