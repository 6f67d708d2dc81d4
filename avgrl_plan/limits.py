"""The stated limits on input, each set well above what users bring. docs/limits.md lists them."""

# Files
TEXT_BYTES = 2_000_000_000  # reading text takes some ten times its size in memory
ARRAY_BYTES = 16_000_000_000  # a float for each of the most transitions
UNPACKED_BYTES = 8_000_000_000  # so that a small archive cannot fill the memory
ARCHIVE_ENTRY_BYTES = 100_000  # added for each file in it, as empty ones take time too
YAML_BYTES = 256_000_000  # its tree takes twenty times as much
CELLS_OF_A_SHEET = 30_000_000  # or of a matrix in a CSV file; each is a Python string on the way
NESTING = 40  # a model needs 7 levels
ALIASED_VALUES = 10_000_000  # aliases of aliases can multiply without end

# Numbers and expressions
NUMBER_LENGTH = 400  # characters; enough to write any float out in full
RATIONAL_BITS = 65_536  # of a fraction in a binary file: thousands of digits
MAGNITUDE = 1e100  # so that a product of three numbers is still a float
EXPRESSION_LENGTH = 4_000  # characters; Python's parser needs stack in proportion
EXPRESSION_NESTING = 200  # well within the depth to which Python recurses
LIST_LENGTH = 6_000_000  # characters, for a list of parameters: room for the most entries, with all their digits
LIST_NESTING = 8  # a table has a level for each variable
LIST_ENTRIES = 200_000  # a list of lists of lists can grow as fast as aliases do
ARGUMENTS = 1_000_000  # actions of one `for`, each of which gets a name
ARRAY_SIZE = 1_000  # a variable of two values already fills the grid at 62
REPEATED_OUTCOMES = 10_000  # of one `for`, each of which is compiled by itself
UNROLLED_STEPS = 100_000  # operations and rounds of comprehensions, which take seconds to compile
PROBABILITY_SLACK = 1e-6  # by which a sum may miss 1, as thirds typed with six digits do
ROUNDED_SLACK = 0.05  # likewise where rescaling is asked for: ten entries of two digits. More is a missing entry.

# Models
STATES = 50_000_000  # a solver holds some twenty arrays by state
EXPLORED_STATES = 2_000_000  # of a Python function, unless more are asked for: seconds, and under 1 GB
CELLS = 2**61  # combinations from which `where` chooses; each has a number of 64 bits
SEARCHED_CELLS = 200_000_000  # of those that `where` is tried on, which takes some seconds
BRANCHES = 4_000_000  # of the draws of one pair, which are held at once
TRANSITIONS = 2_000_000_000  # indices have 32 bits, and scipy's are signed
EXPANDED_TRANSITIONS = 100_000_000  # 2 GB, and half as much again while solving
LISTED_PAIRS = 150_000_000  # of a model in stages, for a learner or a randomised policy: a few arrays of 1.2 GB
STAGE_ENTRIES = 60_000_000  # of one matrix, which takes 12 bytes for each and some seconds to find
EXACT_STATES = 5_000  # fractions lengthen with each state that is eliminated
DRAWN_STATES, DRAWN_TRANSITIONS = 60, 400  # more cannot be read in one picture
DOT_ROOM = 50  # times as many in DOT, which can be viewed in parts

# Sweeps, studies and runs
SWEPT_VALUES = 10_000  # in a range on the command line; each is a solve
SWEPT_POINTS = 100_000  # of a grid
SIMULATED_STEPS = 50_000_000  # in all runs, each of which is a row of some 40 bytes
LEAST_DISCOUNTING = 1e-12  # of 1 − γ, which a float near 1 still tells to four digits
STUDY_CELLS = 100_000  # each is a file in one folder
STUDY_MODELS = 1_000  # with their choices of parameters, all of which are in memory at once
STUDY_RUNS = 10_000_000  # each is a row of one table
RUNS = 100_000  # of one method, each with its curves in memory
STEPS = 1e15  # counts stay exact in floats
PASSES = 1e7  # through a log, which keeps its steps within that limit

# Features and options
WEIGHTS = 100_000_000  # a run holds a few arrays of them
FEATURE_TERMS = 200_000_000  # over all states, each of which takes 20 bytes
ACTIVE_FEATURES = 20_000  # of one observation; those of the last thousand are kept
OPTION_ENTRIES = 100_000_000  # options times pairs, as each has a probability for every pair

ERRORS_SHOWN = 20  # what fits on a screen
