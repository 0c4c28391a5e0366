run: publication-recipes
release: bundled
seeds: 1
paper_seeds: {cc: 3, mf: 1, bp: 1}
