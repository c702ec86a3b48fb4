# %% Run what is missing. For someone else's bundle, give `load_bundle` its path or URL.
import matplotlib.pyplot as plt
from pyarrow.compute import field

import evostudy

bundle = evostudy.load_bundle(evostudy.run_study("study.yaml").bundle)
print(bundle.table("summary").select(["arm", "median", "median_low", "median_high"]).to_pylist())

# %% Every run's own curve, where the report shows their median.
figure, axes = plt.subplots(figsize=(5, 3.2), layout="constrained")
for number, arm in enumerate(bundle.record.arms):
    logs = bundle.convergence(arm, "rosenbrock")
    for seed in logs["seed"].unique():
        log = logs.filter(field("seed") == seed)
        distance = log["best_quality"].to_numpy() - log["optimum"].to_numpy()
        (line,) = axes.step(log["evaluations"], distance, where="post", color=f"C{number}")
    line.set_label(arm)
axes.set(xlabel="Evaluations", ylabel="Distance to the optimum", yscale="log")
axes.legend()
figure.savefig("every_run.pdf")
