"""The half of steps and jobs that reaches outside, with the rights of whoever they act as."""
