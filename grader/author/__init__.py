"""source notebook → reference run → fixtures, ranges, student notebook → bundle"""
