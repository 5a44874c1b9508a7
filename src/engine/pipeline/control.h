#pragma once

#include "engine/pipeline/operations.h"
