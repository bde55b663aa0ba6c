"""Pick rows of a corpus so that every large topic has its share of them. The embeddings are made up.

Any float32 matrix from a text or image model can take their place.
"""

import numpy as np

import fairk

K = 20
rng = np.random.default_rng(0)

# Four large topics that are close to one another, and many small ones that are far from everything.
sizes = [450] * 4 + [60] * 20
topics = np.repeat(np.arange(len(sizes)), sizes)
directions = rng.normal(size=(len(sizes), 128))
directions[:4] = directions[0] + 0.1 * directions[:4]
embeddings = (directions[topics] + 0.04 * rng.normal(size=(len(topics), 128))).astype(np.float32)

# With any metric but the Euclidean, centres are rows of the data. For that one, pass medoids=True.
corpus = fairk.Instance(embeddings, metric="angular")
methods = {
    "Plain k-medoids": {"jr": False},
    "Justified representation": {},
    "A shortfall of 0": {"shortfall": 0},
}
print(f"Topics 0 to 3 each hold 15% of the rows, and so deserve 3 of the {K} picks.")
for title, constraints in methods.items():
    result = fairk.cluster(corpus, K, **constraints)
    picks = np.bincount(topics[result.center_indices], minlength=len(sizes))
    print(f"\n{title}: they get {picks[:4].tolist()}, and the small topics {picks[4:].sum()} in all.")
    print(f"Mean angle to the nearest pick: {result.cost.median / len(topics):.3f} radians.")
    print(fairk.audit_proportional(corpus, result.centers, K))
