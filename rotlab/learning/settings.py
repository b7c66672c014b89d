"""The tuned constants of learning, and how each was chosen.

"Tuned" means on the tuning scenes of docs/performance.md, by the mean over their kinds of object. No kind
that is reported as held out had a say. Evidence is 0 for ordinary background and about 1 for a clear object.
"""

# Sizes

# The size ratios that are searched, from the usual ones. Nine in ten labels of a scene lie in this range.
SMALLEST, LARGEST = 0.6, 1.75
# The quantiles of the examples' sizes that are usual. Corrections are mostly small objects that were missed,
# so that a wider range filled crowns and nuclei with small hits.
SIZE_QUANTILES = (0.3, 0.7)
# An example whose length or width is further than this from the median example's teaches nothing.
# At 1.8, a third of the right marks on roofs were lost; from 2.3 to 3.2 the results were level.
ODD_SIZE = 2.4
# Two examples outvote the first if it is this far from them. Faint nuclei, half its size, must not.
OUTVOTED_SIZE = 2.5
# Learning screens this far beyond the usual sizes, and its first look takes them as wider by as much again.
# Together they reach a narrow-body from a wide-body.
SCREENED = 1.35
# Other sizes become usual if their finds have this share of the usual ones' evidence. Parts of cars reached
# 0.87 as small cars, and true smaller aircraft 0.95. Little passes for a larger object, so that needs less,
# unless there are several examples, whose smoother mean also fits a parking bay.
SMALLER_AS_GOOD, LARGER_AS_GOOD = 0.93, 0.75
# Length over width may differ from the example's by the square of this, as the shortest and longest buses do.
MOST_STRETCH = 1.5
# The sizes of hits are corrected by how the examples measure, but by no more than this ratio. The worst
# example on the tuning scenes, a ship with a wake, came out 26% too long.
MOST_GAUGE = 1.3

# The outline

# Poses that are taken: at random, from the screen, into the pool, as hard background, and beside objects.
# They bound the time; a fit has about a thousand samples.
ORDINARY, CANDIDATES, POOL, HARD, BESIDE = 400, 4000, 1000, 300, 150
# Ridges, as shares of the background's total variance. Average precision was best at 1/100, among 1/40 to
# 1/1000. The screen is hardly whitened, which keeps it smooth and its basis small.
OUTLINE_RIDGE, SCREEN_RIDGE = 1 / 100, 1 / 15
# How far the examples are believed about which side of each edge is light; finds teach the rest.
# At 1, a dark car missed the light ones. At 0.2, cars were confused with parts of buses.
POLARITY = 0.6
# The most finds that each round adopts. A fourth round gained nothing.
ADOPTED = (3, 10, 40)
# Under one example's filter, background seldom passes the first of these on the aircraft scenes, and
# objects seldom fall under the second. Finds over the third are kin even where there are few.
SURE, BACKGROUND, KIN = 0.44, 0.33, 0.52
# The share of the examples' own filter in each round's, and in the last. With none, cars drifted to lorries.
ANCHOR_SHARE, LAST_ANCHOR_SHARE = 0.5, 0.35
# Finds whose cosine with each other exceeds that with every example by this much are of another kind.
# It was at most 0.13 for true finds, and 0.28 or more for a commoner shape on generated scenes.
OTHER_KIND = 0.27
# An outline is steady if the example keeps this much evidence a little off centre. Foliage kept 0.26 to 0.36,
# and rigid objects 0.44 to 0.58. Where these are common, their finds have at least the second times as much.
STEADY, COMMON = 0.46, 1.2
# From this many examples on, they can be held out in turn, and sifting replaces adoption. With three the two
# were level; with ten, sifting raised average precision from 0.65 to 0.72; with one it lost 0.01.
SEVERAL = 3
# Sifting takes so much of the pool. A member is background under this share of the examples' held-out
# evidence and so many deviations below it, and is adopted over the last. Results were flat round all three.
SIFTED, SIFT_BACKGROUND, SIFT_DEVIATIONS, SIFT_SURE = 400, 0.5, 1.5, 0.7
# With three examples, what they set apart was mostly objects if its evidence was high, and background if it
# was near SURE. So only finds under SURE may be sifted out, and this much more with each further example.
SIFT_REACH = 0.06
# A negative weighs as much as this many of the background. A find on complete ground, which nobody looked at
# by itself, weighs as the second, and at most the third are taken.
NEGATIVE_WEIGHT, REFUSED_WEIGHT, MOST_REFUSED = 10, 3, 60
# A negative whose descriptor correlates this well with an example's is its twin.
TWIN = 0.95
# The first example is taken for a mistake if the second's filter gives the others this much more evidence.
WRONG_FIRST = 0.2
# The screen passes at least what has this share of its response to the typical object.
SCREEN_FLOOR = 0.47

# The appearance

# Ridges, as multiples of the mean variance. Average precision was flat from 0.5 to 8.
RING_RIDGE, SHADING_RIDGE = 2.0, 1.0
# A negative's weight for each example, up to eight. A fixed 25 ruined the filter of a lone crater.
APPEARANCE_NEGATIVE_WEIGHT = 3

# Calibration

# The most peaks of each screen that are weighed, and the share of a good one's response that they need.
# With half as many, crowded scenes were undercounted, and their thresholds set too low.
EDGE_PEAKS, APPEARANCE_PEAKS, WEAKEST_PEAK = 6000, 2500, 0.3
# The prior weights of outline, rings and shading, each in deviations over the finds. Halving or doubling the
# last two cost under 0.01 of average precision. The deviation of their logarithms follows.
CUE_WEIGHTS, CUE_DOUBT = (1.0, 0.7, 0.35), 1.5
# Evidence 1 is the mean of this many best finds.
CLEAREST = 3
# The rest of this section was tuned together, by coordinate search on F1 over every way of marking, and then
# moved to the middle of its plateau. The prior's centre and deviation:
CUT, CUT_DOUBT = 0.45, 0.075
# The centre is for best finds whose outlines have the first evidence, and rises by the second times what they
# lack: in a wood, the best crowns stand little above the rest. Of sixteen signs that were tried on kinds left
# out of the fit, this one cut the most counts that were off by over 2x.
CLEAR_OUTLINE, CUT_RISE = 0.8, 0.11
# The powers with which the prior favours fewer objects, and a valley of this width between the scores.
FEW, VALLEY, VALLEY_WIDTH = 2.0, 1.5, 0.04
# The evidence that multiplies the odds of being an object by e.
MARK_SOFTNESS = 0.09
# The share of marks that are odd or wrong, and among how many finds such an example might lie.
ODD_MARKS, ODD_POOL = 0.15, 1000
# The power on the number of false hits that a negative was drawn from. It is under 1: users pick the worst.
NEGATIVE_DRAW = 0.4
# Held-out examples score lower than finds do, and negatives higher.
EXAMPLE_BIAS, NEGATIVE_BIAS = 0.08, -0.12
# A stretch of evidence without a find parts two kinds if it is this wide. No tuning scene lost by it.
GAP = 0.2
# At most this many examples are held out, which bounds the time.
MOST_HELD_OUT = 60
# The best background of aircraft scenes gains about this much with each tenfold area beyond the sample.
PER_DECADE, MOST_DECADES = 0.05, 2
# F1 from 1, the hits' mean margin over the threshold, the share of them that the outline alone would choose,
# and the logarithm of the number of examples. It is a least-squares fit, whose RMS error was 0.13.
QUALITY = (0.08, 1.35, 0.35, 0.05)
# Under this expected F1, `learn` warns.
POOR_QUALITY = 0.6
