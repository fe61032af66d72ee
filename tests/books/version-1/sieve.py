import sys

limit = int(sys.argv[1])
composites = {multiple for n in range(2, limit) for multiple in range(n * n, limit, n)}
primes = [n for n in range(2, limit) if n not in composites]
print(f"there are {len(primes)} primes below {limit}")
print(f"the mean gap between them is {(primes[-1] - primes[0]) / (len(primes) - 1):.3f}")
