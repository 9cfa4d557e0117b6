"""Every limit on what users may bring: the most that is taken, unless its name says least.

The manual's table of limits is made from the comments here.
"""

# Values
NUMBER = 1e100  # a number's size, so that the solvers' products stay within a float
SCALE = 1e50  # a radius, a deviation or a factor's entry; the least is its inverse
COUNT = 10**18  # a sample size, or a count of clients
NAME = 200  # characters in a name

# Files
FILE = 2**30  # bytes in any file
TOML_FILE = 2**26  # bytes in a TOML file, which is slow to read
JSON_VALUES = 5 * 10**7  # values in a JSON file or a certificate
MATRIX_FILE = 2**27  # bytes in a matrix's text file
MATRIX_LINES = 2 * 10**6  # lines in a matrix's text file
DATA_SET_CELLS = 2 * 10**8  # cells in a Stata, SPSS, SAS or Parquet file
WORKBOOK_CELLS = 10**7  # cells in a workbook
DESIGN_CELLS = 2 * 10**8  # a table's rows times its coefficients
WEIGHTS = 1e15  # the sum of a table's weights

# Studies
PARAMETERS = 10**6  # parameters, with diagonal matrices
DENSE_PARAMETERS = 2000  # parameters, with general matrices
CLIENTS = 10**6  # entries of clients
INFORMATION_NUMBERS = 2 * 10**8  # numbers in all the clients' information
FACTOR_NUMBERS = 2 * 10**7  # numbers in one factor
SMOOTHNESS = 50  # a function class's smoothness
DOMAIN = 100  # variables of a function
RESOLUTION = 250_000  # basis functions that are searched
CURVE_POINTS = 10**9  # points on a curve

# Studies at assumed coefficients
POPULATION_POINTS = 10**7  # rows of a population, times the nodes for site_sd
ASSUMED_POINTS = 10**8  # those at all unlike sites, times the targets
ASSUMED_SITES = 10_000  # entries of clients, times the arms that whole sites are randomised to
ASSUMED_COLUMNS = 200  # coefficients in one site's model
COVARIATE = 1e15  # the size of a described covariate
LEAST_SPREAD = 1e-9  # the least sd of a described covariate, over its mean
INTERACTION = 6  # variables in an interaction
PREDICTOR = 200  # the size of a log odds or a log rate
EXPECTED_COUNT = 10**7  # events that one record expects

# Solving and planning
LEAST_TOL = 1e-10  # the least relative gap
SDP_NUMBERS = 10**8  # non-zeros in a program for SCS or Clarabel
SDP_CLIENTS = 2000  # clients for SCS or Clarabel
CLIPPED_CELLS = 5 * 10**7  # cells of a design whose rows a sharp bound uses
SPLIT_NUMBERS = 10**6  # sites times the square of the loss's rank, for the same
EACH = 2000  # coefficients that get a floor each
SHOWN_FLOORS = 12  # coefficients of a sum whose own floors a report gives unasked
SHOWN_FLOORS_SIZE = 1000  # clients times parameters, for such floors
SHOWN_FLOORS_CELLS = 100_000  # cells of a table's design, for such floors
SWEEP_POINTS = 100_000  # points in a sweep
JOBS = 1024  # local processes

# Formulas
FORMULA = 2000  # characters in a formula
NESTING = 40  # a formula's depth
DIGITS = 1000  # digits in a formula's number
EXPONENT = 1000  # an exponent, or a number inside a fast-growing function
FORMULA_SECONDS = 0.7  # processor time to read a formula
DERIVATION_SECONDS = 30  # processor time for a rate or a balance
EXPONENT_DIGITS = 100  # digits in an exponent of a rate
RESOLUTIONS = 6  # symbols to minimise over
RATE_GROUPS = 6  # groups of clients in a rate
ASSUMPTIONS = 60  # assumptions and values in a derivation
CASES = 256  # cases of a minimum, multiplied out
TERMS = 200  # terms, multiplied out
REGIMES = 40  # regimes that are listed
CLOSED_FORM_SIZE = 5  # rows of a matrix in a closed form
CLOSED_FORM_GROUPS = 100  # groups of clients in a closed form
CLOSED_FORM_LEAST_RHO = 1e-30  # the least rho in a closed form
CLOSED_FORM_RHO = 100  # rho in a closed form
VARYING_PARAMETERS = 20  # parameters that the information may depend on
VARIABLES = 8  # variables of an observation, and covariates of a log-density
SUPPORT_VALUES = 100  # values listed as a support
QUADRATURE_ENTRIES = 100_000  # nodes of a quadrature times clients

# Simulation
SIMULATED_PARAMETERS = 512  # parameters, categories or basis functions
SIMULATED_CLIENTS = 200  # entries of clients
PROTOCOL_COEFFICIENTS = 64  # coefficients of a protocol at assumed coefficients
SCENARIO_NUMBERS = 10**7  # entries of clients times the dimension squared
TRIAL_NUMBERS = 2 * 10**7  # numbers in one trial
TRIALS = 10**6  # trials
PROTOCOL_ROUNDS = 1000  # rounds of a protocol
PROTOCOLS = 100  # protocols in one run
PLANNED_STEPS = 20_000  # steps that are planned in one run
PLAN_NUMBERS = 3 * 10**7  # those steps times the dimension squared
SEED = 2**32 - 1  # a seed, since the CPU's generator ignores higher bits

# Real runs
RUN_MESSAGE = 2**22  # bytes in a request or an answer
RUN_SLOPES = 128  # entries of the information that a request asks for
RUN_SUMS = 20  # sums in a request, and rounds

# Training
LEAST_EPSILON = 1e-6  # the least epsilon of real noise
EPSILON = 1e6  # the epsilon of real noise
DATA_NUMBERS = 2**28  # numbers in a data set
CLASSES = 10_000  # classes
FEATURE = 1e12  # a feature's size, so that squared norms stay within float32
SETTING = 1e12  # a clip, a step or a damping; the least is its inverse
LOCAL_STEPS = 1000  # local steps
TRAINING_ROUNDS = 100_000  # rounds of training
SENT_NUMBERS = 2**27  # numbers that all clients send at once
CANDIDATES = 4096  # candidates for each method
SEEDS = 1000  # seeds in a comparison

# Protection and attack
LEAST_LEVEL = 1e-12  # the least privacy level
LEVEL = 1e12  # a privacy level
GRADIENT_SIZE = 10**12  # the dimension of a gradient
MECHANISMS = 1000  # pairs of a mechanism and a level
ATTACKS = 10**12  # attacks, past which SciPy's beta quantiles are too close
ATTACKED_WEIGHTS = 10**6  # weights of an attacked model
AUDIT_NUMBERS = 2 * 10**8  # numbers that an audit holds
MODEL_SIZES = 100  # model sizes in a design
