#pragma once

#define STALLREC_VERSION "0.2.0"
