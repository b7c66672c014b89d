from .knobs import K


def threshold(evidence, unbiased, own):
    return min(K.thr, 0.9 * own)
