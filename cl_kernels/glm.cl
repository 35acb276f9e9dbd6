// The program behind generalised linear models.
#include "models/glm/rows.cl"
#include "models/glm/survey.cl"
#include "models/glm/classes.cl"
#include "models/glm/system.cl"
