// The program behind the lasso and the elastic net.
#include "models/glm/active_set.cl"
