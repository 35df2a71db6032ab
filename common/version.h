#pragma once

#define STALLREC_VERSION "0.1.0"
