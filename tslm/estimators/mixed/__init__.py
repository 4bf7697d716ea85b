"""Linear mixed models: effects that vary by group, fitted by REML or maximum likelihood."""
